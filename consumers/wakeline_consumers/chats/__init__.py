"""What a chat agent and a builder do beyond the loop. They talk as all agents do."""
