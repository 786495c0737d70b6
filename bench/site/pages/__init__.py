"""What each kind of page is given. `listing` has all the pages of one language."""
