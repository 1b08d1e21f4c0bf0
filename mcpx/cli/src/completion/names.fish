# Finds servers, tools and arguments. It fails where mcpx knows none.
function __fish_mcpx_find_names
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -g __fish_mcpx_names (command mcpx completion fish -- $words[2..] "$current" 2>/dev/null)
    set -q __fish_mcpx_names[1]
end
complete -c mcpx -n __fish_mcpx_find_names -f -a '$__fish_mcpx_names'
