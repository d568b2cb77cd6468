//! The stubs that each target writes in assembly. They only move registers between the conventions of optimized code
//! and of C. Being part of the program, they cost a state nothing, and exist where executable memory is forbidden.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    /// The entry of a Lua function that has no code. It saves the return address, and departs with `Departure::Call`.
    Interpret,
    /// Entered from the VM. It returns to the address in `DATA`.
    ResumeCall,
    /// Called at an exit. It stores each register that may hold a value in the VM's `saved_registers`, at its
    /// [`index`](super::Register::index), and departs with `Departure::Exit` and the return address in `DATA`.
    Exit,
    /// Entered from the VM. It loads those registers again, and returns to the address that was in `DATA`.
    ResumeExit,
    /// The entry of everything but a Lua function. It saves the return address, calls the VM's
    /// `native_entry(VM, BASE, COUNT, DATA, SPILL)`, and loads `BASE` and `SPILL` from the thread that is then
    /// running. As that function's result says, it either goes to the address in the VM's `helper_payload` with the
    /// number of results in `COUNT`, or departs with `Departure::Pending`.
    CallNative,
    /// The same with `call_builtin_from_optimized`.
    CallBuiltin,
    /// Calls `sample_from_optimized(VM, BASE, return address)`, however the native stack is aligned. It preserves every
    /// register, the scratch ones too.
    Sample,
}
