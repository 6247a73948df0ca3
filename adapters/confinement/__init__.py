"""Holds commands and file tools to their work folder, with Landlock and seccomp."""
