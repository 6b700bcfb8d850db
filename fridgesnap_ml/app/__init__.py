"""Serve FridgeSnap: photograph food, confirm it, and get recipes."""
