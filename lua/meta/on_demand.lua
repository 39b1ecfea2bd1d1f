---@meta
-- The signatures of the functions that clbuf.lua loads on demand. docs/measuring.md describes them.

---@alias clbuf.Progress fun(share: number, text: string)
---@alias clbuf.Format "table"|"json"|"html"|"csv"|"svg"|"png"

---@class clbuf.MeasureOptions
---@field bytes clbuf.Size? that one call moves
---@field before function? runs before each sample, outside the timing
---@field budget number? in seconds
---@field precision number? as a fraction of the median

---@class clbuf.ExperimentCase
---@field run function?
---@field verify (fun(): boolean?, string?)?
---@field before function?
---@field bytes clbuf.Size?
---@field skip string? the reason why the case cannot run

---@class clbuf.ExperimentOptions
---@field context clbuf.Context
---@field sizes clbuf.Size|table?
---@field parameters table? in place of `sizes`: a list of `{ name, values }`
---@field stop_early boolean? whether to stop sampling a point that is surely far slower than the best; true by default
---@field cases {[1]: string, [2]: fun(size_or_point: any, label: string): clbuf.ExperimentCase}[]
---@field name string?
---@field budget number? in seconds, for each case at each point
---@field label string?
---@field progress clbuf.Progress?

---@class clbuf.DeviceOptions
---@field device clbuf.DeviceChoice?
---@field progress clbuf.Progress?

---@class clbuf.SweepOptions
---@field device clbuf.DeviceChoice|clbuf.DeviceChoice[]?
---@field context clbuf.Context?
---@field direction string|string[]?
---@field method string|string[]?
---@field sizes clbuf.Size|table?
---@field flags clbuf.Flags|clbuf.Flags[]?
---@field align clbuf.Size?
---@field offset clbuf.Size?
---@field huge_pages boolean?
---@field map_from_pinned boolean?
---@field budget number? in seconds, for each point
---@field label string?
---@field progress clbuf.Progress?

---@class clbuf.FlagsOptions: clbuf.DeviceOptions
---@field flags clbuf.Flags?
---@field size clbuf.Size?

---The result for a list of functions has each one's measurement by position and by name.
---@class clbuf.MeasureResult: clbuf.Measurement
---@field [integer] clbuf.Measurement
---@field [string] clbuf.Measurement

---@class clbuf
---@field npy fun(path: string): clbuf.View
---@field assert_close fun(actual: clbuf.View, expected: clbuf.View|any[]|string, tolerance: clbuf.Tolerance?): true
---@field measure fun(target: function|{[1]: string, [2]: function}[], options: clbuf.MeasureOptions?): clbuf.MeasureResult
---@field versus fun(a: clbuf.Measurement|clbuf.Result, b: clbuf.Measurement|clbuf.Result): string, clbuf.Measurement?
---@field experiment fun(options: clbuf.ExperimentOptions): clbuf.Measured
---@field sweep fun(options: clbuf.SweepOptions?): clbuf.Measured
---@field render fun(document: table, format: clbuf.Format?): string
---@field save fun(document: table, path: string, format: clbuf.Format?)
---@field load fun(path: string): any, ...
---@field advise fun(sweep_or_options: clbuf.Measured|clbuf.DeviceOptions?): table
---@field compare fun(old: string|clbuf.Measured, new: string|clbuf.Measured, options: {fail_below: number?, subset: boolean?}?): table
---@field flags fun(options: string|clbuf.FlagsOptions?): table
---@field placement fun(ctx: clbuf.Context, flags: clbuf.Flags, options: {size: clbuf.Size?, access: string?}?): clbuf.Placement
---@field kernels fun(ctx: clbuf.Context, file: "memory"|"layouts"): table<string, clbuf.Kernel>
---@field lab fun(name: string, question: string, ...): clbuf.Lab
---@field scenario fun(name: string, options: clbuf.DeviceOptions?): table
---@field trace fun(fn: function, path: string?): clbuf.Trace
---@field live fun(ctx: clbuf.Context?): string
---@field help fun(topic: any?)
