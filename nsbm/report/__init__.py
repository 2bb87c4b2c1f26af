"""The text and the HTML page that describe a result."""
