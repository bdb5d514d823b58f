"""Showing reviews and steering them: the HTTP API, the WebSocket and Socket.IO."""
