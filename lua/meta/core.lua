---@meta clbuf.core
-- The types of the C core. docs/reference.md says what each part does.

---@alias clbuf.Size integer|string
---@alias clbuf.Flags string|string[]|integer
---@alias clbuf.Waits clbuf.Event|clbuf.Event[]
---@alias clbuf.Target clbuf.Buffer|clbuf.View
---@alias clbuf.DeviceChoice clbuf.Device|integer|string
---@alias clbuf.Waiting {wait: clbuf.Waits?}

---@class clbuf.Transfer: clbuf.ImagePart
---@field offset clbuf.Size?
---@field pitch clbuf.Size|clbuf.Size[]? of the host's rows, for an image
---@field blocking boolean? not for an upload or a download
---@field wait clbuf.Waits?

---The options of a command that makes a view.
---@class clbuf.ViewOptions: clbuf.ImagePart
---@field type string?
---@field offset clbuf.Size?
---@field size clbuf.Size?
---@field blocking boolean? not for a download
---@field wait clbuf.Waits?

---@class clbuf.CopyOptions: clbuf.ImagePart
---@field src_offset clbuf.Size?
---@field dst_offset clbuf.Size?
---@field size clbuf.Size?
---@field src_origin clbuf.Pixels?
---@field dst_origin clbuf.Pixels?
---@field wait clbuf.Waits?

---@class clbuf.FillOptions: clbuf.ImagePart
---@field type string?
---@field offset clbuf.Size?
---@field size clbuf.Size?
---@field wait clbuf.Waits?

---@class clbuf.Rectangle
---@field region clbuf.Size|clbuf.Size[]
---@field src_origin clbuf.Size|clbuf.Size[]?
---@field dst_origin clbuf.Size|clbuf.Size[]?
---@field src_pitch clbuf.Size|clbuf.Size[]?
---@field dst_pitch clbuf.Size|clbuf.Size[]?
---@field blocking boolean?
---@field wait clbuf.Waits?

---@class clbuf.Device
---@field number integer
---@field name string
---@field type "cpu"|"gpu"|"accelerator"
---@field platform string
---@field vendor string
---@field driver string
---@field version string
---@field platform_version string
---@field opencl number
---@field extensions string
---@field pci string?
---@field compute_units integer
---@field out_of_order boolean
---@field memory integer
---@field max_allocation integer
---@field local_memory integer
---@field cache integer
---@field alignment integer
---@field unified_memory boolean
---@field svm_coarse boolean
---@field svm_fine boolean
---@field svm_system boolean
---@field svm_atomics boolean

---@class clbuf.Workaround
---@field name string
---@field drivers string
---@field fault string
---@field action string
---@field count integer?

---@class clbuf.Object
---@field release fun(self: clbuf.Object)

---@class clbuf.Context: clbuf.Object
---@field device clbuf.Device
---@field devices clbuf.Device[]
---@field staging {bytes: integer, seconds: number}
---@field queue fun(self: clbuf.Context, options: {device: clbuf.DeviceChoice?, out_of_order: boolean?, profiling: boolean?}?): clbuf.Queue
---@field buffer fun(self: clbuf.Context, size: clbuf.Size|clbuf.View, flags: clbuf.Flags?, options: {name: string?}?): clbuf.Buffer
---@field pinned fun(self: clbuf.Context, type: string, count: clbuf.Size|number[]): clbuf.View
---@field svm fun(self: clbuf.Context, type: string, count: clbuf.Size|number[], flags: clbuf.Flags?): clbuf.View
---@field program fun(self: clbuf.Context, source: string, options: string?): clbuf.Program
---@field program_file fun(self: clbuf.Context, path: string, options: string?): clbuf.Program
---@field workarounds fun(self: clbuf.Context): clbuf.Workaround[]
---@field user_event fun(self: clbuf.Context): clbuf.Event
---@field tolerate fun(self: clbuf.Context, fn: function): {name: string, message: string}[]
---@field inventory fun(self: clbuf.Context): {buffers: table[], mappings: table[], commands: table[]}

---@class clbuf.Queue: clbuf.Object
---@field device clbuf.Device
---@field flush fun(self: clbuf.Queue)
---@field finish fun(self: clbuf.Queue)
---@field marker fun(self: clbuf.Queue, options: clbuf.Waiting?): clbuf.Event
---@field barrier fun(self: clbuf.Queue, options: clbuf.Waiting?): clbuf.Event
---@field map fun(self: clbuf.Queue, buffer: clbuf.Target, access: clbuf.Flags, options: clbuf.ViewOptions?): clbuf.View
---@field write fun(self: clbuf.Queue, buffer: clbuf.Target, from: clbuf.View|string, options: clbuf.Transfer?): clbuf.Event
---@field read fun(self: clbuf.Queue, buffer: clbuf.Target, into: clbuf.View|clbuf.ViewOptions?, options: clbuf.Transfer?): clbuf.Event|clbuf.View
---@field upload fun(self: clbuf.Queue, buffer: clbuf.Target, from: clbuf.View|string, options: clbuf.Transfer?): clbuf.Event
---@field download fun(self: clbuf.Queue, buffer: clbuf.Target, into: clbuf.View|clbuf.ViewOptions?, options: clbuf.Transfer?): clbuf.Event|clbuf.View
---@field copy fun(self: clbuf.Queue, from: clbuf.Target, to: clbuf.Target, options: clbuf.CopyOptions?): clbuf.Event
---@field fill fun(self: clbuf.Queue, buffer: clbuf.Target, pattern: string|number|number[], options: clbuf.FillOptions?): clbuf.Event
---@field migrate fun(self: clbuf.Queue, buffers: clbuf.Buffer|clbuf.Buffer[], flags: clbuf.Flags|clbuf.Waiting?, options: clbuf.Waiting?): clbuf.Event
---@field write_rect fun(self: clbuf.Queue, buffer: clbuf.Buffer, from: clbuf.View|string, r: clbuf.Rectangle): clbuf.Event
---@field read_rect fun(self: clbuf.Queue, buffer: clbuf.Buffer, into: clbuf.View, r: clbuf.Rectangle): clbuf.Event
---@field copy_rect fun(self: clbuf.Queue, from: clbuf.Buffer, to: clbuf.Buffer, r: clbuf.Rectangle): clbuf.Event
---@field run fun(self: clbuf.Queue, kernel: clbuf.Kernel, range: integer|table, ...): clbuf.Event

---@class clbuf.Buffer: clbuf.Object
---@field size integer
---@field flags string
---@field flag_bits integer
---@field host_ptr integer?
---@field map_count integer
---@field name string?
---@field sub fun(self: clbuf.Buffer, offset: clbuf.Size, size: clbuf.Size, flags: clbuf.Flags?, options: {name: string?}?): clbuf.Buffer
---@field unmap fun(self: clbuf.Buffer)

---@class clbuf.View: clbuf.Object
---@field [integer] number
---@field size integer
---@field address integer
---@field type string
---@field state "host"|"file"|"pinned"|"svm"|"mapped"|"unmapped"|"released"
---@field event clbuf.Event of the map or the read that made it
---@operator len: integer
---@field slice fun(self: clbuf.View, i: integer?, j: integer?): clbuf.View
---@field as fun(self: clbuf.View, type: string, offset: clbuf.Size?, count: clbuf.Size?): clbuf.View
---@field fill fun(self: clbuf.View, value: number): clbuf.View
---@field iota fun(self: clbuf.View, first: number?, step: number?): clbuf.View
---@field random fun(self: clbuf.View, seed: integer?, ones: integer?): clbuf.View
---@field set fun(self: clbuf.View, from: number[]|string|clbuf.View, i: integer?): clbuf.View
---@field set_pointer fun(self: clbuf.View, i: integer, target: clbuf.View|userdata): clbuf.View
---@field totable fun(self: clbuf.View): number[]
---@field bytes fun(self: clbuf.View): string
---@field sum fun(self: clbuf.View): number
---@field unmap fun(self: clbuf.View, options: {queue: clbuf.Queue?, wait: clbuf.Waits?}?): clbuf.Event
---@field hexdump fun(self: clbuf.View, offset: clbuf.Size?, size: clbuf.Size?): string
---@field snapshot fun(self: clbuf.View): clbuf.View
---@field diff fun(self: clbuf.View, snapshot: clbuf.View): table

---@class clbuf.Program: clbuf.Object
---@field kernel fun(self: clbuf.Program, name: string): clbuf.Kernel

---@class clbuf.Kernel: clbuf.Object

---@class clbuf.Event: clbuf.Object
---@field wait fun(self: clbuf.Event): clbuf.Event
---@field status fun(self: clbuf.Event): "queued"|"submitted"|"running"|"complete"|"failed"
---@field duration fun(self: clbuf.Event): number
---@field timestamps fun(self: clbuf.Event): integer, integer, integer, integer
---@field complete fun(self: clbuf.Event)
---@field fail fun(self: clbuf.Event)

---Each kind of access holds the name of the flag that forbids it, or nil.
---@class clbuf.FlagFacts
---@field takes_pointer boolean
---@field host_read string?
---@field host_write string?
---@field kernel_read string?
---@field kernel_write string?

---@class clbuf.core
---@field members table<string, table<string, any>> the methods and fields of each class
---@field devices fun(): clbuf.Device[]
---@field context fun(options: {device: clbuf.DeviceChoice|clbuf.DeviceChoice[]?, workarounds: boolean?}?): clbuf.Context
---@field list_workarounds fun(): clbuf.Workaround[]
---@field null userdata
---@field host fun(type: string, count: clbuf.Size|number[], options: {align: clbuf.Size?, offset: clbuf.Size?, huge_pages: boolean?, untouched: boolean?}?): clbuf.View
---@field file fun(type: string, path: string): clbuf.View
---@field local_memory fun(size: clbuf.Size): clbuf.Object
---@field copy fun(to: clbuf.View, from: clbuf.View|string, way: string?)
---@field bytes fun(size: clbuf.Size): integer
---@field now fun(): number
---@field time fun(fn: function, ...): number, ...
---@field sample fun(count: integer, before: function?, fn: function, ...): number[], number[]
---@field get_thread_count fun(): integer
---@field set_stop_state fun(stop_state: lightuserdata)
---@field clear_launch_history fun()
---@field get_pending_commands fun(): integer, string?
---@field pop_cancelled_command fun(): string?
---@field wait_for_pending_commands fun()
---@field keep_caller_frame fun(fn: function): function
---@field check_flags fun(flags: clbuf.Flags, has_pointer: boolean?): string, integer, string?, string?
---@field list_flag_names fun(): string
---@field raise fun(name: string, cause: string, hint: string): any
---@field set_library fun(prefix: string)
---@field get_last_error fun(): {name: string, cause: string, hint: string, message: string}? the latest that clbuf raised
---@field list_status_codes fun(): table<string, integer> OpenCL's error codes, by name
---@field describe_status fun(name: string): string? a sentence on an error code such as "CL_INVALID_VALUE"
---@field describe_flag fun(name: string): string? a sentence on a flag such as "read_only"
---@field get_flag_info fun(flags: clbuf.Flags): clbuf.FlagFacts
---@field host_resident fun(device: clbuf.Device): string?, string?
---@field format_size fun(bytes: clbuf.Size): string
---@field get_available_memory fun(root: string): integer bytes of memory that the process can still touch
---@field types string[]
---@field start_trace fun(deliver: fun(entries: table[]))
---@field stop_trace fun()
local core = {}

return core
