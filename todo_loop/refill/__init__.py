"""New stories, from lenses and from requirements."""
