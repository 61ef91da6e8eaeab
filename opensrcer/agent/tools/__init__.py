"""The tools that only the agent has. Those that read and edit code are in `opensrcer.code` and `opensrcer.patch`."""
