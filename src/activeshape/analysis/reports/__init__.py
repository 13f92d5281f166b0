"""What people read: tables, charts and pages that show models and their errors."""
