"""Runs LocalStack with local Node processes in place of what needs Docker or a download."""
