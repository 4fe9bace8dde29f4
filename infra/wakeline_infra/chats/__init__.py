"""Workspaces and projects: agents with a workplace, their knowledge and their branches."""
