"""The roster, the one module that imports litellm, and the private Ollama server."""
