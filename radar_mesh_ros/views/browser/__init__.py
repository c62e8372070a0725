"""The installer's view: a page that needs nothing from the internet, and its server."""
