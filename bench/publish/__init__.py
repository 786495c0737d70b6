"""Drafts, approval and corrections: from stored runs to public editions."""
