"""Child processes that never outlive their job."""
