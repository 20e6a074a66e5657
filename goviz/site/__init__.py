"""The course as static files, for any web host."""
