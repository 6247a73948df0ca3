"""The tools of MCP servers. The SDK is loaded only by a process that connects to one."""
