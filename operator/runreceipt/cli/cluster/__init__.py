"""Reading and changing the cluster through the user's kubectl."""
