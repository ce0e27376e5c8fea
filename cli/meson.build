# The program sees only the public headers.
