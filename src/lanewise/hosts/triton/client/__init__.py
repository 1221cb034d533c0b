"""What stands in for a GPU in the user's script.

Under a command that may be another Python than ours, so these import nothing of Lanewise that needs a package.
"""
