"""The Python side of Brine's bridge. It only evaluates the user's code: everything else is asked of Brine."""
