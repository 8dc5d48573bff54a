"""What a receipt says: its cost, its next action and its summary."""
