-- The recommendation for each verdict: the OpenCL calls and flags, and the recipe that shows them in C.
local PINNED_BLOCK = "a CL_MEM_ALLOC_HOST_PTR buffer that you map once with clEnqueueMapBuffer and keep mapped"

return {
  upload = {
    question = "To the device, from ordinary memory: which way is fastest for large transfers?",
    after = {
      ["a plain transfer"] = {
        "Pass your memory straight to clEnqueueWriteBuffer (q:write). Only data that you can produce elsewhere "
          .. "could go faster.",
        "zero-copy-input",
      },
      ["threads through pinned memory"] = {
        ("Copy chunks with several threads into %s, and send each with a non-blocking clEnqueueWriteBuffer "):format(
          PINNED_BLOCK
        ) .. "(q:upload).",
        "threaded-staging",
      },
      ["threads through a mapping"] = {
        "Call clEnqueueMapBuffer with CL_MAP_WRITE_INVALIDATE_REGION, copy with several threads, and call "
          .. "clEnqueueUnmapMemObject (q:upload).",
        "zero-copy-input",
      },
      ["a mapping"] = {
        "Call clEnqueueMapBuffer with CL_MAP_WRITE_INVALIDATE_REGION, memcpy, and clEnqueueUnmapMemObject.",
        "zero-copy-input",
      },
    },
  },
  download = {
    question = "From the device, into ordinary memory: which way is fastest for large transfers?",
    after = {
      ["a plain transfer"] = { "Pass your memory straight to clEnqueueReadBuffer (q:read).", "readback" },
      ["threads through pinned memory"] = {
        ("Read chunks with a non-blocking clEnqueueReadBuffer into %s, and copy them out with several threads "):format(
          PINNED_BLOCK
        ) .. "(q:download). The recipe shows the other direction.",
        "threaded-staging",
      },
      ["threads through a mapping"] = {
        "Call clEnqueueMapBuffer with CL_MAP_READ, copy with several threads, and call clEnqueueUnmapMemObject "
          .. "(q:download).",
        "readback",
      },
      ["a mapping"] = {
        "Call clEnqueueMapBuffer with CL_MAP_READ, memcpy, and clEnqueueUnmapMemObject.",
        "readback",
      },
    },
  },
  latency = {
    question = "Small transfers: are they slow?",
    after = {
      ["they are much slower"] = {
        "Gather small pieces in one block, and send it with one clEnqueueWriteBuffer.",
        "pinned-staging",
      },
      ["not at these sizes"] = { "Send each piece with its own clEnqueueWriteBuffer.", "pinned-staging" },
    },
  },
  pinning = {
    question = "Pinning: does it pay?",
    after = {
      ["it pays"] = {
        ("Keep data that you send that often in %s, and pass that pointer to clEnqueueWriteBuffer."):format(
          PINNED_BLOCK
        ),
        "pinned-staging",
      },
      ["it does not pay"] = {
        "Do not stage through a CL_MEM_ALLOC_HOST_PTR buffer: clEnqueueWriteBuffer is as fast from ordinary memory. "
          .. "The recipe is for devices where it pays.",
        "pinned-staging",
      },
    },
  },
  registration = {
    question = "Ordinary memory that is reused: does pinning it in place pay?",
    after = {
      ["it pays"] = {
        "Create a CL_MEM_USE_HOST_PTR buffer over each block that you send that often, and go on passing the block to "
          .. "clEnqueueWriteBuffer (ctx:register_host_memory). Release that buffer before you free the block.",
        "register-host-memory",
      },
      ["it does not pay"] = {
        "Do not create a CL_MEM_USE_HOST_PTR buffer only to speed up clEnqueueWriteBuffer. "
          .. "The recipe is for devices where it pays.",
        "register-host-memory",
      },
    },
  },
  mapping = {
    question = "Mapping: is it free?",
    after = {
      ["it moves no data"] = {
        "Work in place. Create buffers with CL_MEM_ALLOC_HOST_PTR or CL_MEM_USE_HOST_PTR, and reach them between "
          .. "clEnqueueMapBuffer and clEnqueueUnmapMemObject.",
        "zero-copy-input",
      },
      ["it copies the buffer"] = {
        "Give clEnqueueMapBuffer CL_MAP_WRITE_INVALIDATE_REGION to skip the download, or CL_MAP_READ to skip the "
          .. "upload. Map without blocking, and work on another buffer meanwhile.",
        "double-buffering",
      },
    },
  },
  duplex = {
    question = "Both directions: can an upload and a download run at once?",
    after = {
      ["they overlap"] = {
        "Give each direction its own queue, call clEnqueueWriteBuffer and clEnqueueReadBuffer with CL_FALSE on pinned "
          .. "memory, and clFlush both queues.",
        "overlap",
      },
      ["they gain nothing from it"] = {
        "Call clEnqueueWriteBuffer and clEnqueueReadBuffer on one queue. "
          .. "A second one can still hide them behind kernels.",
        "overlap",
      },
    },
  },
  images = {
    question = "Images: do they cost more to move than buffers?",
    after = {
      ["they cost more"] = {
        "Move frames with clEnqueueWriteBuffer and clEnqueueReadBuffer. If a kernel needs a sampler, try "
          .. "clEnqueueCopyBufferToImage after that; `clbuf sweep --method images,copy` times it.",
        "pinned-staging",
      },
      ["they cost no more"] = {
        "Choose by what the kernels need. clEnqueueWriteImage and clEnqueueReadImage can take the place of the calls "
          .. "for buffers, in the recipe too.",
        "pinned-staging",
      },
    },
  },
  link = {
    question = "The link: does the best transfer come near its limit?",
    after = {
      ["it is normal"] = {
        "No call will be much faster. Move less, or hide clEnqueueWriteBuffer behind kernels on another queue.",
        "overlap",
      },
      ["it falls short"] = {
        ("Send large blocks with clEnqueueWriteBuffer from %s. "):format(PINNED_BLOCK)
          .. "If that was the best transfer, run on the processors nearest to the device.",
        "pinned-staging",
      },
    },
  },
}
