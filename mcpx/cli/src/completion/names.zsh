# Offers servers, tools and arguments. It fails where mcpx knows none.
_mcpx_names() {
    local -a found
    found=(${(f)"$(command mcpx completion zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
    (( $#found )) || return
    compadd -S '' -- ${(M)found:#*[.=]}
    compadd -- ${found:#*[.=]}
    return 0
}
