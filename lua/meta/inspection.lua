---@meta
-- The methods for inspecting memory, and the parts of the C core on which they are built.

---@class clbuf.View
---@field describe fun(self: clbuf.View): clbuf.Description
---@field find_indices fun(self: clbuf.View, condition: "nan"|"infinite"|"nonzero"|function, limit: integer?): integer[]
---@field compare fun(self: clbuf.View, expected: clbuf.View|any[]|string, tolerance: clbuf.Tolerance?): clbuf.ValueComparison
---@field dump fun(self: clbuf.View, options: {first: integer?, count: integer?, format: "decimal"|"hex"?}?): string
---@field show_image fun(self: clbuf.View, options: {range: number[]?}?)

---@class clbuf.Buffer
---@field hexdump fun(self: clbuf.Buffer, offset: clbuf.Size?, size: clbuf.Size?): string
---@field snapshot fun(self: clbuf.Buffer, type: clbuf.TypeChoice?): clbuf.View
---@field diff fun(self: clbuf.Buffer, snapshot: clbuf.Inspectable): table

---@class clbuf.Image
---@field hexdump fun(self: clbuf.Image, offset: clbuf.Size?, size: clbuf.Size?): string
---@field snapshot fun(self: clbuf.Image, type: clbuf.TypeChoice?): clbuf.View
---@field diff fun(self: clbuf.Image, snapshot: clbuf.Inspectable): table

---@class clbuf.Picture
---@field pixels string a Pixel of csrc/memory/picture.h for each
---@field width integer
---@field height integer
---@field source_width integer
---@field source_height integer
---@field factor integer by which the source was reduced
---@field channels string
---@field low number
---@field high number

---@class clbuf.core
---@field get_memory_class fun(value: any): string? "view", "buffer" or "image"
---The fields, and the total, which a struct lacks.
---@field describe_fields fun(view: clbuf.View): clbuf.Description[], clbuf.Description?
---The fields of a struct, or else one without a name, and both lengths: in structs, or else in scalars.
---@field compare_fields fun(view: clbuf.View, expected: any, tolerance: any): clbuf.ValueComparison[], integer, integer
---Finds the elements with a scalar that differs from that in `old`, or without `old`, that meets `condition`.
---@field find_elements fun(view: clbuf.View, old: clbuf.View?, condition: any, first: integer, limit: integer?, is_inverted: boolean?): integer[]
---Lists such scalars of one element, for locations.parse_listing.
---@field list_matches fun(view: clbuf.View, old: clbuf.View?, condition: any, index: integer, limit: integer): string
---@field list_scalars fun(view: clbuf.View, index: integer, limit: integer, is_hex: boolean): string
---@field format_coordinates fun(shape: integer[], index: integer, first_axis: integer?): string
---@field render_picture fun(view: clbuf.View, range: number[]?, max_width: integer?, max_height: integer?): clbuf.Picture
---`source` is a buffer, or an image, which is read whole.
---@field read_memory_object fun(source: any, type: clbuf.TypeChoice?, offset: integer?, size: integer?): clbuf.View
