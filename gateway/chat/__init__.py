"""Reads a request to OpenAI's chat API: who speaks, in which conversation, and what is new in it."""
