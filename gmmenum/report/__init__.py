"""Results become tables, figures and pages. No statistics."""
