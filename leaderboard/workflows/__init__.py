"""Everything that changes more than one app's records: submitting, running, publishing, building and notifying."""
