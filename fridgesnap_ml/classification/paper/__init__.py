"""The classification paper: its configurations, its dense head, and the sweep's parts."""
