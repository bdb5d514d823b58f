"""The entries whose alarms a change can alter."""
