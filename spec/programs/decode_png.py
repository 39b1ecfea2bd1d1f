"""Prints the width, height, channel count and pixel values of an 8-bit PNG file, which it decodes without libpng."""
import struct
import sys
import zlib

with open(sys.argv[1], "rb") as file:
    data = file.read()
assert data[:8] == b"\x89PNG\r\n\x1a\n"
chunks, position = {}, 8
while position < len(data):
    size, name = struct.unpack_from(">I4s", data, position)
    chunks[name] = chunks.get(name, b"") + data[position + 8 : position + 8 + size]
    position += size + 12
width, height, depth, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
assert depth == 8 and b"IEND" in chunks
channel_count = {0: 1, 2: 3, 6: 4}[colour_type]
row_size, filtered = width * channel_count, zlib.decompress(chunks[b"IDAT"])
previous, values = [0] * (channel_count + row_size), []
for start in range(0, len(filtered), row_size + 1):
    row = [0] * channel_count
    for i in range(row_size):
        left, above, corner = row[i], previous[i + channel_count], previous[i]
        paeth = min((left, above, corner), key=lambda value: abs(left + above - corner - value))
        row.append((filtered[start + 1 + i] + (0, left, above, (left + above) // 2, paeth)[filtered[start]]) % 256)
    previous = row
    values += row[channel_count:]
print(width, height, channel_count, *values)
