"""The web app. Each module in `views` turns a URL into calls of the API, and those into a page."""
