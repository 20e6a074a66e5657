"""Every message between Python and the browser. `make lint-js` checks the JavaScript against these types."""
