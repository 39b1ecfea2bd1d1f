std = "lua54"
max_line_length = 120
files["spec"] = { std = "+busted" }
-- An annotation cannot be broken across lines.
files["lua/meta"] = { max_comment_line_length = false }
