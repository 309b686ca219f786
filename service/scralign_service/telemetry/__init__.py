"""What devices report, merged by addition.

A batch is screened, joins a group that one transaction stores (`intake`, `recording`), and is
pending until `housekeeping` adds it to the slots of every window. Queries read slots and pending
batches together, so a batch shows as soon as it is acknowledged.
"""
