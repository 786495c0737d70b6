"""What each table holds. `templates/tables.html` writes them as HTML."""
