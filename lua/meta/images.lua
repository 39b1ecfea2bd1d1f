---@meta
-- The types of the parts of the C core that docs/images.md describes.

---@alias clbuf.Pixels integer|integer[]
---@alias clbuf.ImageFormat {order: string, type: string, element: string, pixel_size: integer}

---A command on an image takes these in place of offsets and sizes.
---@class clbuf.ImagePart
---@field origin clbuf.Pixels?
---@field region clbuf.Pixels?

---@class clbuf.ImageOptions
---@field order string
---@field type string
---@field width integer
---@field height integer?
---@field depth integer?
---@field layers integer?
---@field flags clbuf.Flags?
---@field host clbuf.View?
---@field buffer clbuf.Buffer?
---@field pitch clbuf.Size|clbuf.Size[]?
---@field name string?

---Commands take an image wherever they take a buffer, but it has no `sub`.
---@class clbuf.Image: clbuf.Buffer
---@field kind string
---@field order string
---@field type string
---@field width integer
---@field height integer?
---@field depth integer?
---@field layers integer?
---@field pixel_size integer

---@class clbuf.Sampler: clbuf.Object

---@class clbuf.Context
---@field image fun(self: clbuf.Context, options: clbuf.ImageOptions): clbuf.Image
---@field image_formats fun(self: clbuf.Context, options: {kind: string?, flags: clbuf.Flags?}?): clbuf.ImageFormat[]
---@field sampler fun(self: clbuf.Context, options: {normalized: boolean?, addressing: string?, filter: string?}?): clbuf.Sampler

---@class clbuf.Queue
---@field upload_rect fun(self: clbuf.Queue, buffer: clbuf.Buffer, from: clbuf.View|string, r: clbuf.Rectangle): clbuf.Event
---@field download_rect fun(self: clbuf.Queue, buffer: clbuf.Buffer, into: clbuf.View, r: clbuf.Rectangle): clbuf.Event
