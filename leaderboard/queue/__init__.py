"""Background work: leases, retries, workers and the broker. It knows none of the kinds of work that use it."""
