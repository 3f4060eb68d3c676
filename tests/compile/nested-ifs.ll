; The inner region ends where the outer one does, so its restore of exec is redundant.
define void @nested(ptr addrspace(1) %p, i32 %x) {
  %outer = icmp ugt i32 %x, 1
  br i1 %outer, label %then, label %end
then:
  store volatile i32 1, ptr addrspace(1) %p
  %inner = icmp ne i32 %x, 7
  br i1 %inner, label %deeper, label %end
deeper:
  store volatile i32 2, ptr addrspace(1) %p
  br label %end
end:
  store volatile i32 3, ptr addrspace(1) %p
  ret void
}
