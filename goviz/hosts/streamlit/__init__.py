"""The app: navigation, forms and tables around the stage, and the server that carries its calls."""
