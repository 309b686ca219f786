"""The JavaScript module in Node, Chromium and WebKit."""
