"""One module for each view: it reads what the view needs, and names its template."""
