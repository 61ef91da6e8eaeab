"""The settings of the user's package clients, parted into what an install may see and what only the proxy may."""
