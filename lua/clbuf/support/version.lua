-- The version of clbuf, which the command prints and every saved result records.
return "0.1.0"
