# Offers servers, tools and arguments. It fails where mcpx knows none.
_mcpx_names() {
    local line=${COMP_LINE:0:COMP_POINT} words found
    read -ra words <<< "$line"
    [[ $line == *' ' ]] && words+=('')
    [[ ${#words[@]} -gt 2 ]] || return
    found=($(command mcpx completion bash -- "${words[@]:1}" 2>/dev/null))
    [[ ${#found[@]} -gt 0 ]] || return
    # Bash replaces only what follows the last = or : of a word.
    local last=${words[${#words[@]} - 1]}
    COMPREPLY=("${found[@]#"${last%"$2"}"}")
    [[ ${found[0]} == *[.=] ]] && compopt -o nospace 2>/dev/null
    return 0
}
