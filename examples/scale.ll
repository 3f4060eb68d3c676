; y[i] = a * x[i] for each i below n.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @scale(ptr addrspace(1) %x, ptr addrspace(1) %y, float %a, i32 %n) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %work, label %done
work:
  %from = getelementptr float, ptr addrspace(1) %x, i32 %i
  %to = getelementptr float, ptr addrspace(1) %y, i32 %i
  %value = load float, ptr addrspace(1) %from
  %scaled = fmul float %a, %value
  store float %scaled, ptr addrspace(1) %to
  br label %done
done:
  ret void
}
