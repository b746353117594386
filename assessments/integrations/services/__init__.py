"""Services that manage connections, and send events over them."""
