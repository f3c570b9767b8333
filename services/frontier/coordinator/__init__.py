"""The work of partition 0's owner: commands, schedules, feeds, and starting and ending runs."""
