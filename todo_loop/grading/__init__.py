"""A second model's opinion of finished stories."""
