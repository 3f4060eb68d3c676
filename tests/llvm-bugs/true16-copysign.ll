; llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 takes the sign from a register that does not hold
; %chosen: `v_bfi_b32 v0, 0x7fff, v0, v0`, with %chosen in v0.h. After the select has moved to the
; vector unit, a REG_SEQUENCE puts a 32-bit register in lo16, and its user is then marked `undef`.
define amdgpu_kernel void @test(ptr addrspace(1) %p, half %sign) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr half, ptr addrspace(1) %p, i32 %item
  %x = load half, ptr addrspace(1) %at
  %is_number = fcmp ord half %sign, %sign
  %chosen = select i1 %is_number, half %sign, half -123.0
  store volatile half %chosen, ptr addrspace(1) %at
  %is_low = icmp ult i32 %item, 7
  br i1 %is_low, label %then, label %end
then:
  %y = call half @llvm.copysign.f16(half %x, half %chosen)
  store half %y, ptr addrspace(1) %at
  br label %end
end:
  ret void
}
