---@meta
-- The types of the parts of the C core that docs/data.md describes.

---@alias clbuf.Tolerance {absolute: number?, relative: number?, ulps: integer?}

---@class clbuf.Type
---@field name string
---@field kind "scalar"|"vector"|"array"|"struct"|"union"
---@field size integer
---@field alignment integer
---@field fields {name: string, type: clbuf.Type, offset: integer}[] empty for a scalar or an array
---@field element clbuf.Type? of a vector or an array
---@field length integer? of a vector or an array

---@alias clbuf.TypeChoice string|clbuf.Type

---A struct or union. The fields of a member without a name are promoted, as in C.
---@class clbuf.StructDescription
---@field name string?
---@field size integer
---@field alignment integer
---@field is_union boolean?
---@field fields {name: string?, type: clbuf.TypeDescription, offset: integer}[]

---@class clbuf.ArrayDescription
---@field name string?
---@field element clbuf.TypeDescription
---@field length integer

---@alias clbuf.TypeDescription string|clbuf.Type|clbuf.StructDescription|clbuf.ArrayDescription

---@class clbuf.View
---@field shape integer[]
---@field pitch integer?
---@field slice_pitch integer?
---@field is_contiguous boolean
---@field reshape fun(self: clbuf.View, shape: integer[], options: {pitch: clbuf.Size|clbuf.Size[]?}?): clbuf.View
---@field crop fun(self: clbuf.View, part: clbuf.ImagePart?): clbuf.View
---@field row fun(self: clbuf.View, y: integer, z: integer?): clbuf.View
---@field min fun(self: clbuf.View): number?
---@field max fun(self: clbuf.View): number?
---@field mismatch fun(self: clbuf.View, other: clbuf.View|string|number[], tolerance: clbuf.Tolerance?): integer?
---@field select_field fun(self: clbuf.View, path: string): clbuf.View
---@field convert fun(self: clbuf.View, type: clbuf.TypeChoice): clbuf.View
---@field gather fun(self: clbuf.View, type: clbuf.TypeChoice, offset: clbuf.Size, stride: clbuf.Size): clbuf.View
---@field scatter fun(self: clbuf.View, values: clbuf.View|number[], offset: clbuf.Size, stride: clbuf.Size): clbuf.View
---@field save fun(self: clbuf.View, path: string, options: {shape: integer[]?, range: number[]?}?): clbuf.View

---@class clbuf.Device
---@field info fun(self: clbuf.Device, name: string?): any

---@class clbuf.Context
---@field info fun(self: clbuf.Context, name: string?): any

---@class clbuf.Queue
---@field info fun(self: clbuf.Queue, name: string?): any

---@class clbuf.Buffer
---@field info fun(self: clbuf.Buffer, name: string?): any

---@class clbuf.Program
---@field info fun(self: clbuf.Program, name: string?, device: clbuf.DeviceChoice?): any

---@class clbuf.Kernel
---@field info fun(self: clbuf.Kernel, name: string?, device: clbuf.DeviceChoice?, input: integer|integer[]?): any

---@class clbuf.Event
---@field info fun(self: clbuf.Event, name: string?): any

---@class clbuf.Image
---@field info fun(self: clbuf.Image, name: string?): any

---@class clbuf.Sampler
---@field info fun(self: clbuf.Sampler, name: string?): any

---@class clbuf.core
---@field make_type fun(description: clbuf.TypeDescription): clbuf.Type
---@field take_snapshot fun(view: clbuf.View): clbuf.View
---@field transpose fun(view: clbuf.View): clbuf.View reverses the dimensions
---@field swap_bytes fun(view: clbuf.View) reverses the byte order of every scalar
---@field format_value fun(type: clbuf.TypeChoice, value: number|table): string
---@field write_view fun(view: clbuf.View, file: file*, header: string): boolean?, string?
